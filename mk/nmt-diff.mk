# The baseline script looks for nmt beside itself.

all: $(BUILD)/nmt-diff

$(BUILD)/nmt-diff: scripts/nmt-diff
	install -D -m 755 $< $@
