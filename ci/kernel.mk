# Real kernels in QEMU. Downloads and builds go to the per-user cache (see src/cowcheck/linux/boot/).
KERNEL_PACKAGES := qemu-system-x86 busybox-static sparse gcc libc6-dev libelf1 binutils
# What it takes to build Linux 7.3.
SOURCE_PACKAGES := flex bison bc libelf-dev xz-utils
TEST_PACKAGES += $(KERNEL_PACKAGES)
# The tests sign a mirror of their own.
FULL_PACKAGES += gpg gpg-agent $(SOURCE_PACKAGES)
TEST_NEEDS += one-kernel
FULL_NEEDS += kernels
DEEP_NEEDS += conformance

.PHONY: kernels one-kernel conformance
kernels: $(COWCHECK) ## Fetch Debian's Linux 6.1 and 6.12, and build the module for each; KERNELS=7.3 builds that one
	ci/install.sh $(KERNEL_PACKAGES) $(if $(filter 7.3,$(KERNELS)),$(SOURCE_PACKAGES))
	$(BIN)/python -m cowcheck.linux $(KERNELS)

one-kernel:
	$(MAKE) kernels KERNELS=6.12

conformance: kernels ## Compare 5,000 scenarios on each kernel with its design
	$(COWCHECK) conform --kernel 6.1 --count 5000 --timeout 7200
	$(COWCHECK) conform --kernel 6.12 --count 5000 --timeout 7200
	$(MAKE) kernels KERNELS=7.3
	$(COWCHECK) conform --kernel 7.3 --count 5000 --timeout 7200
