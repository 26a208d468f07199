# The C core's own tests. Each flavour builds with warnings as errors, in build/native/<flavour>.
# Run from the project's root: make -f tests/native/Makefile FLAVOUR=sanitize

FLAVOUR ?= sanitize
OUT := build/native/$(FLAVOUR)
FLAGS := -O2 -fopenmp
SOURCES := $(wildcard csrc/*/*.c)

ifeq ($(FLAVOUR),sanitize)
  FLAGS := -O1 -g1 -fopenmp -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
else ifeq ($(FLAVOUR),threads)
  CC := gcc
  FLAGS := -O1 -g1 -fopenmp -fsanitize=thread
  SOURCES += tests/native/threads/openmp.c
  RUN := TSAN_OPTIONS=halt_on_error=1
else ifeq ($(FLAVOUR),gcc)
  CC := gcc
  FLAGS := -O3 -fopenmp
else ifeq ($(FLAVOUR),clang)
  CC := clang
else ifeq ($(FLAVOUR),serial)
  FLAGS := -O2
else ifeq ($(FLAVOUR),neon)
  CC := aarch64-linux-gnu-gcc
  RUN := qemu-aarch64 -L /usr/aarch64-linux-gnu
else ifeq ($(FLAVOUR),avx512)
  # avx512.c over stand-in intrinsics, in the place of avx2.c.
  CC := gcc
  FLAGS += -mavx2 -mfma -Wno-psabi -fsanitize=address
  SOURCES := $(filter-out %/avx2.c,$(SOURCES))
  $(OUT)/csrc/simd/avx512.o: FLAGS += -Itests/native/avx512 -Dwm_simd_avx512=wm_simd_avx2
  $(OUT)/csrc/simd/dispatch.o: FLAGS += -Dwm_simd_avx512=wm_simd_avx2
else ifeq ($(FLAVOUR),windows)
  # windows.h turns ordinary words, such as near and far, into macros.
  CC := x86_64-w64-mingw32-gcc
  FLAGS += -static
  $(OUT)/csrc/%.o: FLAGS += -include windows.h -DWIN32_LEAN_AND_MEAN -DNOWINMESSAGES=
  RUN := WINEDEBUG=-all WINEPREFIX=$(abspath $(OUT))/wine wine
else
  $(error FLAVOUR must be sanitize, threads, gcc, clang, serial, neon, avx512 or windows)
endif

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wvla -Wstrict-prototypes -Werror
WARNINGS += -Wno-missing-field-initializers
CORE := $(patsubst %.c,$(OUT)/%.o,$(SOURCES))
TESTS := $(patsubst %.c,$(OUT)/%.o,$(filter-out %/preload.c,$(wildcard tests/native/*.c)))

.DEFAULT_GOAL := run
.PHONY: run
run: $(OUT)/tests.exe
	$(RUN) $< $(SUITE)

$(OUT)/tests.exe: $(CORE) $(TESTS)
	$(CC) $(FLAGS) $^ -lm -o $@

$(CORE): REDIRECT := -Dmalloc=ledger_malloc -Dcalloc=ledger_calloc -Dfree=ledger_free
$(OUT)/csrc/base/system.o: REDIRECT := -Dwm_now=system_now -Dwm_roughly_now=system_roughly_now

$(OUT)/%.o: %.c tests/native/Makefile
	@mkdir -p $(@D)
	$(CC) -std=c11 -Icsrc $(FLAGS) $(WARNINGS) $(REDIRECT) -MMD -MP -c $< -o $@

-include $(CORE:.o=.d) $(TESTS:.o=.d)
