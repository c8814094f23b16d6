import numpy as np

from moalign.index.flat import FlatIndex


def test_the_nearest_are_found_as_vectors_come_move_and_go():
    index = FlatIndex(2)
    for degrees in range(40):
        index.put(
            str(degrees), np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        )
    east, north = np.eye(2)
    assert index.nearest(east, 3) == ["0", "1", "2"]
    index.discard("1")
    index.discard("never there")
    index.put("0", north)
    assert index.nearest(east, 2) == ["2", "3"]
    assert index.nearest(north, 3) == ["0", "39", "38"]
    assert len(index.nearest(north, 100)) == 39
