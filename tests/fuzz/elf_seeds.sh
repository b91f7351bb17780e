#!/bin/bash
# Writes the first inputs of the targets that read ELF into FOLDER/TARGET/. Links name "sample",
# which is the input itself (fuzz.h).
set -euo pipefail
cp "$(dirname "$0")/../programs/names/calls.c" "$1"
cp "$(dirname "$0")/corpus/go_table/go-1.20" "$1/go_table/module"
cd "$1"

# Small, and with no path of this machine in it.
build() {
    gcc -O2 -fPIC -nostdlib -fdebug-prefix-map="$PWD"=. -gno-record-gcc-switches calls.c "$@" \
        -Wl,--build-id,-z,noseparate-code,-z,norelro,-z,max-page-size=16,-z,common-page-size=16 \
        -Wl,-e,run,--unresolved-symbols=ignore-all
}

build -shared -g -o elf_file/dwarf-5
build -shared -gdwarf-4 -o elf_file/dwarf-4
objcopy --compress-debug-sections=zlib elf_file/dwarf-5 elf_file/zlib
objcopy --compress-debug-sections=zlib-gnu elf_file/dwarf-5 elf_file/zlib-gnu
objcopy --compress-debug-sections=zstd elf_file/dwarf-5 elf_file/zstd
objcopy --strip-debug elf_file/dwarf-5 sample
objcopy --add-gnu-debuglink=sample sample elf_file/debug-link
objcopy --remove-section=.note.gnu.build-id elf_file/debug-link elf_file/checksum
objcopy -O binary --only-section=.note.gnu.build-id sample note
{ printf 'sample\0' && tail -c 20 note; } >shared-link
objcopy --add-section .gnu_debugaltlink=shared-link elf_file/dwarf-5 elf_file/shared-link
objcopy --add-section .noptrdata=go_table/module --set-section-flags .noptrdata=alloc \
    --change-section-address .noptrdata=0x10000 sample elf_file/go 2>/dev/null # it is in no segment

xz --keep --force sample
objcopy --strip-all --add-section .gnu_debugdata=sample.xz sample elf_file/debug-data

cp sample symtab/library
objcopy --strip-all sample elf_headers/library
objcopy -O binary --only-section='.eh_frame*' sample eh_frame/sorted
build -s -pie -Wl,--dynamic-linker=sample -o program/dynamic
build -s -static -Wl,--defsym=free=0 -o program/static
