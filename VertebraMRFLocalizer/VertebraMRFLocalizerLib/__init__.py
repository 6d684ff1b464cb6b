"""The Slicer side of VertebraMRFLocalizer. Imports run one way: panels, logic, scene, worker, `vertebra_mrf`."""


def __getattr__(name: str) -> type:
    # On demand, because the worker process imports this package too and has no scene.
    if name != "VertebraMRFLocalizerLogic":
        raise AttributeError(name)
    from VertebraMRFLocalizerLib.logic.module import VertebraMRFLocalizerLogic

    return VertebraMRFLocalizerLogic
