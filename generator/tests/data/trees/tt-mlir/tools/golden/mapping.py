"""Attributes are plain values here, or their text, and an element type is a torch dtype."""

from __future__ import annotations

import re

import torch


class GoldenMapTensor:
    def __init__(self, shard_map, mesh_shape):
        self.shard_map, self.mesh_shape = shard_map, mesh_shape
        self.dtype = shard_map[0].dtype

    def shard_at(self, device):
        return self.shard_map[device]

    def apply_shardwise(self, function):
        shards = {device: function(x) for device, x in self.shard_map.items()}
        return GoldenMapTensor(shards, self.mesh_shape)


def unpack_mlir_attr(value):
    return value


def mlir_type_to_torch_dtype(dtype):
    return dtype


class Dialect:
    def __init__(self, prefix):
        self.prefix = prefix

    def __getattr__(self, op):
        return self.prefix + op


ttir, ttnn = Dialect(""), Dialect("ttnn.")


################ StableHLO Op Golden Functions ###############

################ Debug Op Golden Functions ###############

GOLDEN_MAPPINGS = {
    "SampleOp": None,
    # ----- D2M OPS -----
    "TileSampleOp": None,
    # ----- DEBUG OPS -----
    "AnnotateOp": None,
}
