"""The only code that knows numba or LLVM."""
