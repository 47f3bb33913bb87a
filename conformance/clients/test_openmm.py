"""OpenMM's forces on a box of charged pairs of atoms, against its reference platform."""

import numpy as np
import openmm
import pytest


def simulation(method, platform, properties):
    system, bonds, charges = openmm.System(), openmm.HarmonicBondForce(), openmm.NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*np.eye(3) * 3)
    charges.setNonbondedMethod(getattr(charges, method))
    grid = np.indices((8, 8, 8)).reshape(3, -1).T * 0.375
    for i in range(len(grid)):
        system.addParticle(20)
        charges.addParticle(0.3 * (-1) ** i, 0.3, 0.5)
        if i % 2:
            bonds.addBond(i - 1, i, 0.35, 1000)
            charges.addException(i - 1, i, 0, 1, 0)
    system.addForce(bonds)
    system.addForce(charges)
    chosen = openmm.Platform.getPlatformByName(platform)
    context = openmm.Context(system, openmm.VerletIntegrator(0.002), chosen, properties)
    context.setPositions(grid + np.random.default_rng(1).normal(0, 0.02, grid.shape))
    context.getIntegrator().step(10)
    state = context.getState(getForces=True, getEnergy=True)
    return state.getForces(asNumpy=True)._value, state.getPotentialEnergy()._value


@pytest.mark.parametrize("precision", ["single", "mixed", "double"])
@pytest.mark.parametrize("method", ["NoCutoff", "CutoffPeriodic", "PME"])
def test_forces_after_ten_steps(method, precision):
    forces, energy = simulation(method, "OpenCL", {"Precision": precision})
    want_forces, want_energy = simulation(method, "Reference", {})
    assert np.linalg.norm(forces - want_forces) < 2e-3 * np.linalg.norm(want_forces)
    assert energy == pytest.approx(want_energy, rel=2e-3)
