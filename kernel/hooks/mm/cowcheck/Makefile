# SPDX-License-Identifier: GPL-2.0 OR MIT
obj-y := design.o page.o folios.o accounting.o faults.o references.o fork.o protection.o swap.o lazyfree.o moves.o
