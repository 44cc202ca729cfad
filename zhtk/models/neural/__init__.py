"""The kinds of model that train a network with PyTorch.

`kinds` and `settings` can be imported without PyTorch, so listing the kinds does not need it.
"""
