"""Files to and from arrays and models. Nothing here needs scikit-learn."""
