# make MODEL=FOLDER [FLAGS='--weights int8'] builds $(OUT)/generate from a checkpoint.
TGCC_BUILD ?= ../../build
OUT ?= $(TGCC_BUILD)/llm
CFLAGS ?= -O2 -Wall -Wextra
INCLUDES = -I../../include -I$(OUT)

$(OUT)/generate: generate.c $(OUT)/llm.o
	$(CC) $(CFLAGS) $(INCLUDES) $^ $(TGCC_BUILD)/libtgrt.a -pthread -o $@

# Always remade, since MODEL and FLAGS may have changed.
.PHONY: $(OUT)/llm.o
$(OUT)/llm.o: $(OUT)/compile
	$< "$(or $(MODEL),$(error set MODEL to a checkpoint's folder))" $@ $(FLAGS)

$(OUT)/compile: compile.c config.c llama.c config.h llama.h
	mkdir -p $(OUT)
	$(CC) $(CFLAGS) $(INCLUDES) $(filter %.c,$^) $$(pkg-config --cflags --libs libcjson) -lm \
	    -L$(TGCC_BUILD) -ltgcc -Wl,-rpath,$(abspath $(TGCC_BUILD)) -o $@
