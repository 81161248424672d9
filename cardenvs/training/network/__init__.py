"""The networks that training changes, with their gradients and their optimiser."""
