# make check-architectures  fails if make would build for the wrong cards, or miss a toolkit's runtime

.PHONY: check-architectures

check-architectures:
	@tools/check-architectures
