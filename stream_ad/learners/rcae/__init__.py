"""The learner `rcae`: a robust convolutional autoencoder, in torch and as a compiled loop."""
