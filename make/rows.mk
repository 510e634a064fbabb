# These loops are written for the vectorizer, which gives up on most of them below -O3.
$(patsubst %,$(BUILD)/kernels/cpu/%.c.o,block block_operations marks positions): override CFLAGS += -O3
