"""Graphs, their features, the MoAlign encoder, the matcher and their training."""

import os

from moalign.model.cores import thread_settings

os.environ.update(thread_settings(os.environ))
