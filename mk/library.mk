# build/libnmt.so, and its checking build for the tests.

LIBRARY_SOURCES := $(call sources,format runtimes library)
# -fno-builtin-*: the compiler must not reason about the functions that we define.
# -O2 whatever CFLAGS says, since wrappers that forward rely on tail calls.
LIBRARY_FLAGS := -O2 -fPIC -fvisibility=hidden -fno-plt -fasynchronous-unwind-tables \
	-include sys/glibc_only.h -U_FORTIFY_SOURCE $(addprefix -fno-builtin-,malloc calloc realloc free)
# -z now: binding a symbol lazily takes kilobytes of the host's stack.
LIBRARY_LINK := -shared -Wl,-soname,libnmt.so,-z,now,-z,defs,-z,nodelete,--as-needed

# A sanitizer behind us follows frame pointers to the host's own frames.
%/preload/request.o: LIBRARY_FLAGS += -fno-omit-frame-pointer

$(BUILD)/preloaded/%.o: %.c
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_FLAGS) -c -o $@ $<

$(BUILD)/libnmt.so: $(LIBRARY_SOURCES:%.c=$(BUILD)/preloaded/%.o)
	$(call brief,LINK,$@)$(CC) $(CFLAGS) $(LDFLAGS) $(LIBRARY_LINK) -o $@ $^

$(BUILD)/checking/%.o: %.c
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_FLAGS) -DNMT_CHECK_STACKS -c -o $@ $<

$(BUILD)/libnmt-checking.so: $(patsubst %.c,$(BUILD)/checking/%.o,$(LIBRARY_SOURCES) tests/oracle/check.c)
	$(call brief,LINK,$@)$(CC) $(CFLAGS) $(LDFLAGS) $(LIBRARY_LINK) -o $@ $^

test-programs: $(BUILD)/libnmt-checking.so
