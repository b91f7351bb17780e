# `make demo` hunts a leak; `make reports` regenerates the samples in reports/.

DEMO := $(BUILD)/demo

.PHONY: demo reports
test-programs: $(DEMO)/log_shipper

$(DEMO)/log_shipper: tests/jobs/log_shipper.c
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(CC) -O2 -g -ffile-prefix-map=$(CURDIR)=. -o $@ $< -lz

demo: all $(DEMO)/log_shipper
	@scripts/demo.sh $(BUILD)

reports: all $(DEMO)/log_shipper
	scripts/reports.sh $(BUILD) reports
