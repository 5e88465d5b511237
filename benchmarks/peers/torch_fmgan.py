"""FMGAN's step in eager PyTorch, with fused Adam and one generator pass for both updates."""

import json
import statistics
import sys
import time

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, softplus


class Generator(nn.Module):
    def __init__(self, users: int, items: int, hidden: int) -> None:
        super().__init__()
        self.users, self.items = nn.Embedding(users, 10), nn.Parameter(torch.randn(items, 10))
        self.filter = nn.Parameter(torch.randn(items + 1, 2) / 50)
        self.first, self.second = nn.Linear(2 * items, hidden), nn.Linear(hidden, items)

    def forward(self, user: Tensor, history: Tensor) -> Tensor:
        preference = torch.hstack([self.users(user) @ self.items.T, history])
        spectrum = torch.fft.rfft(preference) * torch.view_as_complex(self.filter)
        return self.second(self.first(torch.fft.irfft(spectrum, preference.shape[1])).relu()).softmax(1)


def seconds_per_step(items: int, hidden: int, discriminator_hidden: int, batch: int, steps: int) -> float:
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    histories = torch.rand(4 * batch, items).lt(0.04).float()
    generator = Generator(len(histories), items, hidden)
    layers = nn.Linear(2 * items, discriminator_hidden), nn.ReLU(), nn.Linear(discriminator_hidden, 1)
    discriminator = nn.Sequential(*layers)
    optimisers = {net: torch.optim.Adam(net.parameters(), 1e-4, fused=True) for net in (generator, discriminator)}

    def descend(network: nn.Module, loss: Tensor) -> None:
        optimisers[network].zero_grad()
        loss.backward()
        optimisers[network].step()

    def step() -> float:
        start, user = time.perf_counter(), torch.randint(len(histories), (batch,))
        real = histories[user]
        fake = generator(user, real)
        on_real, on_fake = (discriminator(torch.hstack([real, candidate])) for candidate in (real, fake.detach()))
        descend(discriminator, softplus(-on_real).mean() + softplus(on_fake).mean())
        descend(generator, 0.3 * mse_loss(fake, real) - softplus(discriminator(torch.hstack([real, fake]))).mean())
        generator.second.bias[0].item()  # waits for a GPU
        return time.perf_counter() - start

    return statistics.median([step() for _ in range(steps + 2)][2:])


if __name__ == "__main__":
    print(json.dumps({"seconds": seconds_per_step(**json.loads(sys.argv[1]))}))
