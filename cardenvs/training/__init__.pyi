"""The public names of `cardenvs.training`."""

from .launch import train as train
from .model_files import convert as convert
from .model_files import load_network as load_network
from .network.live_ranks import LiveRanks as LiveRanks
from .onnx_export import export_onnx as export_onnx
from .run import Progress as Progress
from .run import TrainingResult as TrainingResult
from .tuning import CloningTuning as CloningTuning
from .tuning import LookaheadTuning as LookaheadTuning
from .tuning import Tuning as Tuning
