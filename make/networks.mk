# make networks             rewrites the sorting networks
# make check-networks       fails if the committed ones are not what the generator writes
# make check-serial-frames  fails if a fixed-size sort branches or needs a stack on the device

.PHONY: networks check-networks check-serial-frames

$(BUILD)/networks.h: $(BUILD)/tools/generate_networks.c.o
	$(LINK) -o $(BUILD)/tools/generate_networks $<
	$(BUILD)/tools/generate_networks > $@

networks: $(BUILD)/networks.h
	cp $< kernels/common/networks.h

check-networks: $(BUILD)/networks.h
	cmp $< kernels/common/networks.h

check-serial-frames:
	@mkdir -p $(BUILD)
	$(NVCC) -std=c++17 -I. -O3 -ptx -o $(BUILD)/serial_frames.ptx tests/kernels/serial_frames.cu
	! grep -E '\b(bra|brx|call)\b' $(BUILD)/serial_frames.ptx
	$(NVCC) -cubin -Xptxas -warn-lmem-usage,-Werror -o $(BUILD)/serial_frames.cubin $(BUILD)/serial_frames.ptx
