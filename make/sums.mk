# These loops are written for the vectorizer, which gives up on most of them below -O3.
$(BUILD)/kernels/cpu/extreme.c.o $(BUILD)/kernels/cpu/sum_terms.c.o: override CFLAGS += -O3
