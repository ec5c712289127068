"""`verify` and `simulate`: choosing cases for a kernel, running them on the CPU model, and reporting."""
