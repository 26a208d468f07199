"""The public methods that sequence estimators and their predictors have besides the usual ones."""

from abc import ABC, abstractmethod
from typing import Any

from widemargin._core import Array
from widemargin._model.sequence.model import SequenceModel


class SequenceMethods(ABC):
    n_jobs: int | None

    @abstractmethod
    def _fitted_model(self) -> SequenceModel: ...

    def mutation_effects(self, sequence: str) -> Array:
        """The change of the decision value for each substitution by A, C, G and T.

        The shape is (length, 4). With more than two classes, a last axis has each class.

        Examples
        --------
        >>> from widemargin import SequenceSVC
        >>> X = ["CAGT", "TAGC", "CTGT", "TACC"]
        >>> model = SequenceSVC("weighted-degree").fit(X, [1, 1, 0, 0])
        >>> effects = model.mutation_effects("CAGT")
        >>> int(effects.min(axis=1).argmin())  # the base that matters most
        1
        """
        return self._fitted_model().mutation_effects(sequence, self.n_jobs)

    def scan(self, sequence: str, window: int | None = None, step: int = 1) -> Array:
        """The decision value of each window along a long sequence, such as a chromosome.

        Value i is that of ``sequence[i * step : i * step + window]``, or NaN if that has no word
        of known bases. The default window is the median length of the support vectors.

        Examples
        --------
        >>> from widemargin import SequenceSVC
        >>> X = ["CAGT", "TAGC", "CTGT", "TACC"]
        >>> model = SequenceSVC("weighted-degree").fit(X, [1, 1, 0, 0])
        >>> int(model.scan("TTTTTTCAGTTTTT").argmax())
        6
        """
        return self._fitted_model().scan(sequence, window, step, self.n_jobs)

    def word_scores(self, words: Any) -> Array:
        """The decision values of words of ``word_length`` bases, which are deltaSVM's weights.

        Examples
        --------
        >>> from widemargin import SequenceSVC
        >>> model = SequenceSVC(word_length=4, informative=3, max_mismatches=1)
        >>> model = model.fit(["CCGATAAG", "TGATAACC", "CCTCTCAG", "TGCACACC"], [1, 1, 0, 0])
        >>> (model.word_scores(["GATA", "CTCT"]) > 0).tolist()
        [True, False]
        """
        return self._fitted_model().word_scores(words, self.n_jobs)
