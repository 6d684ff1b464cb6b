"""Max-sum problems and their solvers (thesis 3.2). Nothing here knows of images."""
