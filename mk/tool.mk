# build/nmt

TOOL_SOURCES := $(call sources,format runtimes tool)
# libmicrohttpd is not among them: `nmt serve` loads it for itself.
TOOL_LIBS := -ldw -lelf -liberty -ljansson -lunistring -ldeflate -lzstd -lz -lncursesw -ltinfo -lm

$(BUILD)/plain/%.o: %.c
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/nmt: $(TOOL_SOURCES:%.c=$(BUILD)/plain/%.o)
	$(call brief,LINK,$@)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)
