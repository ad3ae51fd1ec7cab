"""From tensors as people have them to the integers and positions that a core takes, and back."""
