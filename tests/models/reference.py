"""The networks again in NumPy, from the papers' equations: one sequence and one step at a time."""

import numpy as np
from scipy.special import expit, log_softmax, softmax

from tf_dialog.text.tokenizer import BOS


def rows(replies):
    return [list(tokens[:length]) for tokens, length in zip(*map(np.asarray, replies[:2]), strict=True)]


def cross_entropy(logits, target):
    return -np.sum(target * np.log(expit(logits)) + (1 - target) * np.log(1 - expit(logits)))


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def rms_norm(x):
    return x / np.sqrt(np.mean(x**2, -1, keepdims=True) + 1e-6)


def l2_pool(states):
    pooled = np.sqrt(np.mean(states**2, 0))
    return (pooled - pooled.mean()) / np.sqrt(pooled.var() + 1e-6) / 4


class Reference:
    def __init__(self, model):
        self.w = {weight.path: weight.numpy().astype(float) for weight in model.trainable_weights}
        self.settings, counts = model.settings, model.vocabulary.counts + 1
        self.rarity = np.log(counts.sum() / counts)

    def embed(self, tokens, table="embedding"):
        return self.w[f"{table}/table"][tokens] * self.settings.embedding_scale

    def linear(self, name, x):
        return x @ self.w[f"{name}/kernel"] + self.w.get(f"{name}/bias", 0)

    def cell(self, name, x, h, extra=0):
        xz, xr, xc = np.split(self.linear(f"{name}.input", x) + extra, 3)
        hz, hr, hc = np.split(h @ self.w[f"{name}/recurrent"], 3)
        z, r = expit(xz + hz), expit(xr + hr)
        return z * h + (1 - z) * np.tanh(xc + r * hc)

    def stack(self, name, xs, start=None):
        def climb(direction, xs):
            for layer in range(self.settings.layers):
                h = np.zeros(self.settings.width) if start is None else start
                xs = [h := self.cell(f"{name}.{direction}{layer}", x, h) for x in xs]
            return np.array(xs)

        both_ways = f"{name}.back0/recurrent" in self.w
        return climb("ahead", xs) + (climb("back", xs[::-1])[::-1] if both_ways else 0)

    def encode_dialogues(self, history):
        """(context, memory, tokens) for each row: eq. 8 and 9."""
        turns, encoded = rows(history), []
        memories = [self.stack("encoder.words", self.embed(turn)) for turn in turns]
        for length in history.dialogue_lengths:
            own = memories[len(encoded) : len(encoded) + length]
            said = turns[len(encoded) : len(encoded) + length]
            for i, context in enumerate(self.stack("encoder.turns", [l2_pool(memory) for memory in own])):
                ages = self.w["encoder/ages"] if self.settings.recall else np.zeros(4)
                seen = -len(said[i]) - self.settings.recall
                memory = np.concatenate([own[j] + ages[min(i - j, 3)] for j in range(i + 1)])
                encoded.append((context, memory[seen:], np.concatenate(said[: i + 1])[seen:]))
        return encoded

    def encode_turn(self, name, embedded):
        memory = self.stack(f"{name}.words", embedded)
        return memory[-1], memory

    def decode(self, encoding, inputs, latent=None, name="forward"):
        """[T, H]: eq. 10."""
        context, memory, *_ = encoding
        states, result = [context] * self.settings.layers, []
        for t, embedded in enumerate(inputs):
            fed = self.linear(f"{name}.context", context)
            if latent is not None:
                fed = fed + self.linear(f"{name}.latent", latent[min(t, len(latent) - 1)])
            x = states[0] = self.cell(f"{name}.gru0", embedded, states[0], fed)
            if self.settings.attention:
                x = np.concatenate([x, softmax(memory @ self.linear(f"{name}.query", x)) @ memory])
            for i in range(1, len(states)):
                x = states[i] = self.cell(f"{name}.gru{i}", x, states[i])
            result.append(rms_norm(sum(states)) if self.settings.residual else x)
        return result

    def predict(self, encoding, x, name, table="embedding"):
        """[V]: eq. 11."""
        kernel = self.w[f"{table}/table" if self.settings.tied else f"{name}.output/token_kernel"]
        log_probs = log_softmax(kernel @ x + self.w[f"{name}.output/token_bias"])
        if not self.settings.copy:
            return log_probs
        *query, sentinel = self.linear(f"{name}.pointer.query", x)
        *attention, kept = softmax([*(encoding[1] @ query / len(query) ** 0.5), sentinel + 4])
        return np.log(kept * np.exp(log_probs) + np.bincount(encoding[2], attention, len(kernel)))

    def log_softmaxes(self, encoding, heard, latent=None, name="forward", table="embedding"):
        """[T, V]"""
        states = self.decode(encoding, self.embed([BOS, *heard[:-1]], table), latent, name)
        return np.array([self.predict(encoding, x, name, table) for x in states])

    def both_sides(self, encoding, right, left):
        """-log p of each side's tokens, when one decoder writes both."""
        steps = max(len(right), len(left))
        heard = [self.embed([BOS, *side, *[BOS] * steps][:steps]) for side in (right, left)]
        states = self.decode(encoding, heard[0] + self.linear("left.input", heard[1]))
        return (
            [-self.predict(encoding, x, "forward")[y] for x, y in zip(states, right, strict=False)],
            [
                -self.predict(encoding, self.linear("left.state", x), "left")[y]
                for x, y in zip(states, left, strict=False)
            ],
        )

    def nll(self, encoding, reply, latent=None, heard=None, **decoder):
        """[T]"""
        return -self.log_softmaxes(encoding, heard or reply, latent, **decoder)[range(len(reply)), reply]

    def discriminate(self, context, reply):
        """The logits (eq. 13 or 14), and the features of eq. 5."""
        states = self.stack("discriminator", self.embed(reply), context)
        states = states if "discriminator.back0/recurrent" in self.w else states[-1:]
        return self.linear("discriminator.head", states)[:, 0], states.mean(0)

    def match(self, encoding, reply):
        context, memory, tokens = encoding

        def topic(tokens):
            return rms_norm(self.rarity[tokens] ** 2 @ self.embed(tokens))

        seen = np.concatenate([rms_norm(context), rms_norm(memory.sum(0)), topic(tokens)])
        hidden = np.maximum(self.linear("discriminator.matcher.hidden", seen), 0)
        *query, trust = self.linear("discriminator.matcher.query", hidden)
        total = 0
        for token in reply:
            *features, doubt = self.linear("discriminator.matcher.words", rms_norm(self.embed(token)))
            total += np.tanh(features) @ query / 16 + (token in tokens) * (self.rarity[token] / 2 - 1.5 + doubt / 4)
        return (1 + trust) * cosine(topic(tokens), topic(reply)) + total / len(reply) ** 0.5
