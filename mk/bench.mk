# `make bench BENCH='--rounds 9 lua perl'` passes options to scripts/bench.py.

.PHONY: bench

$(BUILD)/bench/churn: tests/workloads/churn.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -pthread -fomit-frame-pointer -o $@ $<

bench: all $(BUILD)/bench/churn
	$(PYTHON) scripts/bench.py --build $(BUILD) $(BENCH)
