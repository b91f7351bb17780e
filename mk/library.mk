# build/libnmt.so, and its checking build for the tests.

LIBRARY_SOURCES := $(call sources,format runtimes library)
# -fno-builtin-*: the compiler must not reason about the functions that we define.
# -O2 whatever CFLAGS says, since wrappers that forward rely on tail calls.
LIBRARY_FLAGS := -O2 -fPIC -fvisibility=hidden -fno-plt -fasynchronous-unwind-tables \
	-include sys/glibc_only.h -U_FORTIFY_SOURCE $(addprefix -fno-builtin-,malloc calloc realloc free)
# -z now: binding a symbol lazily takes kilobytes of the host's stack.
LIBRARY_LINK := -shared -Wl,-soname,libnmt.so,-z,now,-z,nodelete
NO_LIBC := $(BUILD)/preloaded/no_libc.so

# The first link only checks that libc has every import. It also ties each to a version, for want of
# which an older glibc would not start the host. So the second is against an empty libc. With no
# version of its own either, the library would answer every dlvsym.
link_library = $(CC) $(CFLAGS) $(LDFLAGS) $(LIBRARY_LINK) -o $@ $(filter %.o,$^) -Wl,-z,defs && \
	$(CC) $(CFLAGS) $(LDFLAGS) $(LIBRARY_LINK) -o $@ $(filter %.o,$^) -nodefaultlibs $(1) -lgcc \
	-Wl,--no-as-needed,--version-script=packaging/libnmt.map $(NO_LIBC)

$(NO_LIBC):
	@mkdir -p $(@D)
	$(call brief,LINK,$@)$(CC) -shared -nostdlib -Wl,-soname,libc.so.6 -o $@ -x c /dev/null

# A sanitizer behind us follows frame pointers to the host's own frames.
%/preload/request.o: LIBRARY_FLAGS += -fno-omit-frame-pointer

$(BUILD)/preloaded/%.o: %.c
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_FLAGS) -c -o $@ $<

$(BUILD)/libnmt.so: $(LIBRARY_SOURCES:%.c=$(BUILD)/preloaded/%.o) $(NO_LIBC)
	$(call brief,LINK,$@)$(link_library)

$(BUILD)/checking/%.o: %.c
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_FLAGS) -DNMT_CHECK_STACKS -c -o $@ $<

$(BUILD)/libnmt-checking.so: $(patsubst %.c,$(BUILD)/checking/%.o,$(LIBRARY_SOURCES) tests/oracle/check.c) \
	$(NO_LIBC)
	$(call brief,LINK,$@)$(call link_library,-lgcc_s)

test-programs: $(BUILD)/libnmt-checking.so
