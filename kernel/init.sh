#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. It runs /job, whose output goes to the second serial port.
echo init has started
/bin/busybox --install -s /bin
mkdir -p /dev /proc /sys /tmp
mount -t devtmpfs none /dev
mount -t proc none /proc
mount -t sysfs none /sys
mount -t debugfs none /sys/kernel/debug
mount -t cgroup2 none /sys/fs/cgroup
stty -F /dev/ttyS1 raw 115200

# The disks appear after the kernel has started this script. A kernel without NVMe gets no swap.
tries=0
while [ -d /sys/bus/pci/drivers/nvme ] && [ "$(find /dev -name 'nvme0n?' | wc -l)" -lt 2 ] && [ $tries -lt 200 ]; do
  usleep 50000
  tries=$((tries + 1))
done
for disk in /sys/block/nvme0n?; do
  case $(cat "$disk/nsid") in
    1) mkswap "/dev/${disk##*/}" >/dev/null && swapon "/dev/${disk##*/}" && ln -s "/dev/${disk##*/}" /dev/cowcheck-swap ;;
    2) ln -s "/dev/${disk##*/}" /dev/slow ;;
  esac
done
[ -b /dev/ram0 ] && mkswap /dev/ram0 >/dev/null && ln -s /dev/ram0 /dev/cowcheck-ram
[ -b /dev/ram1 ] && ln -s /dev/ram1 /dev/cowcheck-disk

sh /job >/dev/ttyS1 2>&1
reboot -f
