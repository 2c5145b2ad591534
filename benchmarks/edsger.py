"""edsger's Dijkstra, on a matrix of SciPy's."""

import numpy as np
import pandas as pd
from edsger.path import Dijkstra


def edsger_on(matrix):
    cells = matrix.tocoo()
    edges = {"tail": cells.row.astype(np.uint32), "head": cells.col.astype(np.uint32)}
    return Dijkstra(pd.DataFrame(edges | {"weight": cells.data}), check_edges=False)
