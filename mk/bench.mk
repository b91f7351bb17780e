# `make bench BENCH='--rounds 9 lua perl'` passes options to scripts/bench.py.

.PHONY: bench bench-leaks

$(BUILD)/bench/%: tests/workloads/%.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -pthread -fomit-frame-pointer -o $@ $<

bench: all $(BUILD)/bench/churn $(BUILD)/bench/big_heap
	$(PYTHON) scripts/bench.py --build $(BUILD) $(BENCH)
	$(if $(BENCH),,$(PYTHON) scripts/bench_leaks.py --build $(BUILD))

bench-leaks: all $(BUILD)/bench/big_heap
	$(PYTHON) scripts/bench_leaks.py --build $(BUILD)
