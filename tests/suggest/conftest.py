import numpy as np
import pytest

SUBJECTS, SIZE = 10, 12
FILLER = "the a of and then with from into over when while some other such each"


def generated_notes(seed=0):
    """Notes in subjects. Each names six others in sentences, and links most of those of its own subject."""
    generator, letters = np.random.default_rng(seed), list("bdfgklmnprstvz")

    def word():
        return "".join(generator.choice(letters) + generator.choice(list("aiou")) for _ in range(3))

    words, titles = (
        [[word() for _ in range(20)] for _ in range(SUBJECTS)],
        [word().title() for _ in range(SUBJECTS * SIZE)],
    )
    notes = {}
    for number, title in enumerate(titles):
        subject, sentences = number // SIZE, []
        mates = generator.choice([each for each in titles[subject * SIZE :][:SIZE] if each != title], 4, replace=False)
        for name in (*mates, *generator.choice(titles, 2)):
            before, after = (" ".join(generator.choice(words[subject] + FILLER.split(), 6)) for _ in range(2))
            sentences.append(
                f"So {before} {f'[[{name}]]' if name in mates and generator.random() < 0.8 else name} {after}."
            )
        notes[title] = "\n\n".join(generator.permutation(sentences))
    return notes


def write_notes(folder, notes):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in notes.items():
        (folder / f"{name}.md").write_bytes(text.encode())
    return folder


@pytest.fixture(scope="session")
def linked_vault(tmp_path_factory, ddml):
    """A folder with the `notes`, but for the first, their `corpus`, and its `suggestions`."""
    folder, notes = tmp_path_factory.mktemp("vault"), generated_notes()
    del notes[next(iter(notes))]
    assert ddml("ingest", write_notes(folder / "notes", notes), "--out", folder / "corpus").exit_code == 0
    assert ddml("suggest", folder / "corpus", "--out", folder / "suggestions").exit_code == 0
    return folder
