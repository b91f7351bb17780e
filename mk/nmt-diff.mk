# The baseline script looks for nmt beside itself.

all: $(BUILD)/nmt-diff

$(BUILD)/nmt-diff: scripts/nmt-diff
	$(call brief,GEN,$@)install -D -m 755 $< $@
