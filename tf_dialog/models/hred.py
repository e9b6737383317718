"""HRED (Serban et al. 2016): the aBoots generator under likelihood alone. With `--noattention` it is theirs."""

from tf_dialog.models.base import DialogueModel


class HRED(DialogueModel):
    pass
