"""DNA sequences, their kernels, and the models made of them."""
