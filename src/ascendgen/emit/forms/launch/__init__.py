"""What the forms `direct` and `torch` share: kernels that are launched with `<<<>>>`, and the library around them."""
