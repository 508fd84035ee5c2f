"""The parts of the window around the views: data, methods, evaluation, results, import preview."""
