import builtins

import torch


def sample(t, **_):
    return t
