"""The robust recipe's model: an ensemble of unlike classifiers on one preprocessed spectrum."""
