"""Fits the conductivity of a plate to measured temperatures, by gradient descent through the solver."""

import sluice.torch
import torch

torch.set_default_dtype(torch.float64)
torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")

# Finite volumes: heat flows between neighbouring cells, and from the outer cells to a cold rim.
side = 24
cells = torch.arange(side * side).reshape(side, side)
first = torch.cat([cells[:-1].ravel(), cells[:, :-1].ravel()])
second = torch.cat([cells[1:].ravel(), cells[:, 1:].ravel()])
rim = torch.cat([cells[0], cells[-1], cells[:, 0], cells[:, -1]])
rows, cols = torch.cat([first, second, first, second, rim]), torch.cat([first, second, second, first, rim])

# The entries by rows. Those that meet on the diagonal may stay apart, since the solver sums them.
by_rows = rows.argsort()
solver = sluice.torch.Solver((torch.searchsorted(rows[by_rows], torch.arange(side * side + 1)), cols[by_rows]))
heaters = torch.eye(side * side)[:, cells[2::5, 2::5].ravel()]


def temperatures(log_conductivity: torch.Tensor) -> torch.Tensor:
    """One column for each heater."""
    k = log_conductivity.exp().ravel()
    between = 2 / (1 / k[first] + 1 / k[second])
    return solver(torch.cat([between, between, -between, -between, 2 * k[rim]])[by_rows], heaters)


y, x = torch.meshgrid(torch.linspace(0, 1, side), torch.linspace(0, 1, side), indexing="ij")
truth = torch.exp(-30 * ((x - 0.35) ** 2 + (y - 0.6) ** 2)) - 0.7 * torch.exp(-40 * ((x - 0.7) ** 2 + (y - 0.3) ** 2))
measured = temperatures(truth)

guess = torch.zeros(side, side, requires_grad=True)
optimizer = torch.optim.Adam([guess], lr=0.03)
for step in range(301):
    optimizer.zero_grad()
    misfit = (temperatures(guess) - measured).square().sum()
    misfit.backward()
    optimizer.step()
    error = ((guess - truth).norm() / truth.norm()).item()
    if step % 100 == 0:
        print(f"step {step}: misfit {misfit.item():.1e}, error of the field {error:.1%}")
assert error < 0.05
