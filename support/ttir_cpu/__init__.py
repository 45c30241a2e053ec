"""The hand-written part of ttir_cpu.py, which joins these files without their imports."""
