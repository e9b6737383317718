"""GRUs over a `Layout`. The equations are those of `keras.layers.GRU`, without its recurrent bias:

    z, r = sigmoid(x W_zr + b_zr + h U_zr)
    c    = tanh(x W_c + b_c + r * (h U_c))
    h'   = z * h + (1 - z) * c

Only `h U` is inside the loop. `x W` is one product before it, and the gradient of `U` one product after it.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tf_dialog.layers.base import BaseLayer, LayerConfig
from tf_dialog.layers.layouts import Layout
from tf_dialog.layers.linear import Linear


class Repeats(NamedTuple):
    """Inputs of which many are the same, and so are projected once: `rows[places]`."""

    rows: tf.Tensor  # [D, inputs]
    places: tf.Tensor  # [N]


class _Step(NamedTuple):
    """What the backward pass needs of a step, each `[n, H]`."""

    z: tf.Tensor
    r: tf.Tensor
    c: tf.Tensor
    hu_c: tf.Tensor
    change: tf.Tensor  # h - c


def _cell(xw: tf.Tensor, hu: tf.Tensor, h: tf.Tensor) -> tuple[tf.Tensor, _Step]:
    (xw_z, xw_r, xw_c), (hu_z, hu_r, hu_c) = (tf.split(tf.cast(x, tf.float32), 3, 1) for x in (xw, hu))
    z, r = tf.sigmoid(xw_z + hu_z), tf.sigmoid(xw_r + hu_r)
    c = tf.tanh(xw_c + r * hu_c)
    change = h - c
    return c + z * change, _Step(z, r, c, hu_c, change)


def _cell_gradient(dh: tf.Tensor, step: _Step, dtype: tf.DType) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The gradients of `xw`, of `hu`, and of `h` apart from its way through `hu`."""
    kept = dh * step.z
    dc = tf.raw_ops.TanhGrad(y=step.c, dy=dh - kept)
    dz = tf.raw_ops.SigmoidGrad(y=step.z, dy=dh * step.change)
    dr = tf.raw_ops.SigmoidGrad(y=step.r, dy=dc * step.hu_c)
    dz, dr, dxw_c, dhu_c = (tf.cast(x, dtype) for x in (dz, dr, dc, dc * step.r))
    return tf.concat([dz, dr, dxw_c], 1), tf.concat([dz, dr, dhu_c], 1), kept


class _Steps:
    """Walks over a layout's steps. `rows` is how many slots each has, if that is fixed."""

    def __init__(self, sizes: tf.Tensor, rows: int | None, width: int) -> None:
        self.count, self._sizes, self._rows, self._width = tf.size(sizes), sizes, rows, width
        self._starts = tf.cumsum(sizes, exclusive=True)

    def size(self, t: tf.Tensor) -> tf.Tensor | int:
        return self._rows or tf.gather(self._sizes, t)

    def at(self, flat: tf.Tensor, t: tf.Tensor) -> tf.Tensor:
        return tf.slice(flat, [tf.gather(self._starts, t), 0], [self.size(t), flat.shape[1]])

    def recorder(self, dtype: tf.DType, depth: int = 1) -> tf.TensorArray:
        return tf.TensorArray(dtype, self.count, element_shape=[self._rows, depth * self._width], infer_shape=False)

    def recall(self, recorded: tf.Tensor, t: tf.Tensor) -> tf.Tensor:
        """Step `t` of a float32 recorder's `flow`, which is all of it that can leave a `tf.function`."""
        shape = [self._rows or -1, self._width]
        return tf.raw_ops.TensorListGetItem(
            input_handle=recorded, index=t, element_shape=shape, element_dtype=tf.float32
        )

    def loop(self, body: Callable, first: int, h: tf.Tensor, *recorders: tf.TensorArray) -> list:
        start = first, h, *recorders
        shapes = tf.TensorShape([]), tf.TensorShape([self._rows, self._width]), *[tf.TensorShape(None)] * len(recorders)
        return tf.while_loop(lambda i, *_: i < self.count, body, start, shapes, parallel_iterations=1)[1:]


@tf.function(autograph=False)  # Traced once for all layers.
def _forward(
    xw: tf.Tensor, h: tf.Tensor, u: tf.Tensor, sizes: tf.Tensor, rows: int | None, *, zero: bool, remember: bool
) -> tuple:
    """[N, 3H], [R, H], [H, 3H] -> states [N, H], and what `_backward` needs if it is to `remember`.

    If `h` is `zero`, the first step, which is the widest, needs no product.
    """
    steps = _Steps(sizes, rows, u.shape[0])

    def body(t: tf.Tensor, h: tf.Tensor, *recorders: tf.TensorArray, zero: bool = False) -> tuple:
        h = tf.slice(h, [0, 0], [steps.size(t), u.shape[0]])
        before, fed = tf.cast(h, u.dtype), steps.at(xw, t)
        h, step = _cell(fed, tf.zeros_like(fed) if zero else before @ u, h)
        return t + 1, h, *(record.write(t, x) for record, x in zip(recorders, (h, before, *step), strict=False))

    dtypes = [tf.float32, u.dtype, *[tf.float32] * len(_Step._fields)] if remember else [tf.float32]
    start = 0, h, *map(steps.recorder, dtypes)
    _, states, *memory = steps.loop(body, *(body(*start, zero=True) if zero else start))
    return states.concat(), memory and [memory[0].concat(), *(recorder.flow for recorder in memory[1:])]


@tf.function(autograph=False)
def _backward(d_states: tf.Tensor, memory: list, u: tf.Tensor, sizes: tf.Tensor, rows: int | None) -> tuple:
    """The gradients of `xw`, of the first `h` and of `u`."""
    steps, u_transposed, (befores, *cells) = _Steps(sizes, rows, u.shape[0]), tf.transpose(u), memory

    def body(i: tf.Tensor, dh: tf.Tensor, dxws: tf.TensorArray, dhus: tf.TensorArray) -> tuple:
        t = steps.count - 1 - i
        if not rows:  # Sequences join as their last steps are reached.
            dh = tf.pad(dh, [[0, steps.size(t) - steps.size(tf.minimum(t + 1, steps.count - 1))], [0, 0]])
        step = _Step(*(steps.recall(x, t) for x in cells))
        dxw, dhu, kept = _cell_gradient(dh + steps.at(d_states, t), step, u.dtype)
        return i + 1, kept + tf.cast(dhu @ u_transposed, tf.float32), dxws.write(t, dxw), dhus.write(t, dhu)

    last = tf.zeros([steps.size(steps.count - 1), u.shape[0]])
    dh, dxws, dhus = steps.loop(body, 0, last, steps.recorder(u.dtype, 3), steps.recorder(u.dtype, 3))
    return dxws.concat(), dh, tf.matmul(befores, dhus.concat(), transpose_a=True)


class GRU(BaseLayer):
    def __init__(self, name: str, config: LayerConfig, inputs: int) -> None:
        super().__init__(name, config)
        self.projection = Linear(f"{name}.input", config, inputs, 3 * config.width)
        self.recurrent = self.matrix("recurrent", config.width, 3 * config.width)

    def scan(
        self, x: tf.Tensor | Repeats, layout: Layout, initial: tf.Tensor | None, extra: tf.Tensor | None = None
    ) -> tf.Tensor:
        """[N, inputs], [R, H] -> [N, H]. No `initial` state is zeros. `extra [N, 3H]` is added to `x W`."""
        project = self.projection.bind(self.config.precision if extra is None else tf.float32)
        xw = tf.gather(project(x.rows), x.places) if isinstance(x, Repeats) else project(x)
        xw = xw if extra is None else self.low(xw + extra)
        zero = initial is None
        h = tf.zeros([layout.count, self.config.width]) if zero else tf.gather(initial, layout.order)
        inputs = xw, h, self.low(self.recurrent)
        steps = layout.sizes, layout.lengths.shape[0] if layout.static else None
        if not self.config.learns:
            return _forward(*inputs, *steps, zero=zero, remember=False)[0]

        @tf.custom_gradient
        def scan(*inputs: tf.Tensor) -> tuple[tf.Tensor, Callable]:
            xw, h, u = map(tf.stop_gradient, inputs)  # or the tape would derive a gradient of its own as well
            states, memory = _forward(xw, h, u, *steps, zero=zero, remember=True)

            def gradient(d_states: tf.Tensor) -> tuple:
                return _backward(tf.ensure_shape(tf.convert_to_tensor(d_states), states.shape), memory, u, *steps)

            return states, gradient

        return scan(*inputs)

    def bind(self) -> Callable[..., tf.Tensor]:
        """One step, `(x, h, extra) -> h`, with the weights read and cast once."""
        project, u = self.projection.bind(), self.low(self.recurrent)

        def step(x: tf.Tensor, h: tf.Tensor, extra: tf.Tensor | None = None) -> tf.Tensor:
            return _cell(project(x) if extra is None else project(x) + extra, self.low(h) @ u, h)[0]

        return step


class GRUStack(BaseLayer):
    """Layers of GRUs. With `both_ways`, a second stack reads each sequence backward and the outputs are added."""

    def __init__(self, name: str, config: LayerConfig, layers: int, *, both_ways: bool = False) -> None:
        super().__init__(name, config)
        self.ahead = [GRU(f"{name}.ahead{i}", config, config.width) for i in range(layers)]
        self.back = [GRU(f"{name}.back{i}", config, config.width) for i in range(layers * both_ways)]

    def scan(self, x: tf.Tensor | Repeats, layout: Layout, initial: tf.Tensor | None = None) -> tf.Tensor:
        """[N, H] -> [N, H]. Every layer starts from `initial [R, H]`, or from zeros."""

        def climb(grus: list[GRU], x: tf.Tensor | Repeats) -> tf.Tensor:
            for gru in grus:
                x = gru.scan(x, layout, initial)
            return x

        ahead = climb(self.ahead, x)
        if not self.back:
            return ahead
        turned = x._replace(places=layout.reverse(x.places)) if isinstance(x, Repeats) else layout.reverse(x)
        return ahead + layout.reverse(climb(self.back, turned))
