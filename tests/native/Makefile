# The C core's own tests. Each flavour builds with warnings as errors, in build/native/<flavour>.
# Run from the project's root: make -f tests/native/Makefile FLAVOUR=sanitize

FLAVOUR ?= sanitize
OUT := build/native/$(FLAVOUR)
FLAGS := -O2 -fopenmp

ifeq ($(FLAVOUR),sanitize)
  FLAGS := -O1 -g1 -fopenmp -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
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
else ifeq ($(FLAVOUR),windows)
  CC := x86_64-w64-mingw32-gcc
  RUN := @echo built, but not run:
else
  $(error FLAVOUR must be sanitize, gcc, clang, serial, neon or windows)
endif

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wvla -Wstrict-prototypes -Werror
WARNINGS += -Wno-missing-field-initializers
CORE := $(patsubst %.c,$(OUT)/%.o,$(wildcard csrc/*/*.c))
TESTS := $(patsubst %.c,$(OUT)/%.o,$(filter-out %/preload.c,$(wildcard tests/native/*.c)))

.PHONY: run
run: $(OUT)/tests.exe
	$(RUN) $< $(SUITE)

$(OUT)/tests.exe: $(CORE) $(TESTS)
	$(CC) $(FLAGS) $^ -lm -o $@

$(CORE): REDIRECT := -Dmalloc=ledger_malloc -Dcalloc=ledger_calloc -Dfree=ledger_free

$(OUT)/%.o: %.c tests/native/Makefile
	@mkdir -p $(@D)
	$(CC) -std=c11 -Icsrc $(FLAGS) $(WARNINGS) $(REDIRECT) -MMD -MP -c $< -o $@

-include $(CORE:.o=.d) $(TESTS:.o=.d)
