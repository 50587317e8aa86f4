"""A Sutra function as a layer of a torch model, which learns that red is the warm colour.

Gradients pass through unbind, similarity and select, to the two queries.
"""

import torch

import sutra

program = sutra.compile(
    """
    substrate "random:256";
    role colour, shape;
    codebook Words = ["red", "green", "blue", "round", "square"];

    function vector scene(string c, string s) {
        return bundle(bind(colour, Words[c]), bind(shape, Words[s]));
    }

    function number warmth(vector seen, vector warm, vector cold) {
        vector hue = unbind(colour, seen);
        return select([8 * similarity(hue, warm), 8 * similarity(hue, cold)], [1.0, 0.0]);
    }
    """,
    backend="torch",
)

colours = ["red", "green", "blue"] * 2
scenes = program.map("scene", colours, ["round"] * 3 + ["square"] * 3)
wanted = torch.tensor([float(colour == "red") for colour in colours])

torch.manual_seed(0)
queries = torch.nn.Parameter(torch.randn(2, 256))
optimiser = torch.optim.Adam([queries], lr=0.1)
for _ in range(40):
    warmth = program.map("warmth", scenes, *(query.expand_as(scenes) for query in queries))
    optimiser.zero_grad()
    torch.nn.functional.binary_cross_entropy(warmth, wanted).backward()
    optimiser.step()
print(dict(zip(colours, warmth.detach().round().tolist(), strict=True)))
