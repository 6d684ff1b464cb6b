"""The descriptors that a model file can hold."""

from vertebra_mrf.descriptors.edge_gradient import EdgeGradient
from vertebra_mrf.descriptors.gvf import GvfEdge, GvfPatch
from vertebra_mrf.descriptors.shape_index import ShapeIndexHistogram
from vertebra_mrf.descriptors.spin_image import SpinImage

PointDescriptor = ShapeIndexHistogram | SpinImage | GvfPatch
EdgeDescriptor = EdgeGradient | GvfEdge
