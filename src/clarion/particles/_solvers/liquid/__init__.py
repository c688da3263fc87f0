"""An incompressible liquid, by the affine particle-in-cell method."""
