"""The live window."""

import tkinter

from PIL import Image, ImageTk

from usseg.panels import side_by_side
from usseg.segmenter import Frame

_WIDTH = 800


class Window:
    """The heat map beside the mask, over a line of status. Closing it, or pressing Q, sets `closed`."""

    def __init__(self) -> None:
        try:
            self._root = tkinter.Tk()
        except tkinter.TclError as error:
            raise OSError(f"cannot open a window ({error}); leave out --window") from error
        self.closed = False
        self._root.title("usseg live")
        self._root.resizable(False, False)
        self._root.protocol("WM_DELETE_WINDOW", self._close)
        self._root.bind("q", self._close)
        self._picture: ImageTk.PhotoImage | None = None
        self._view = tkinter.Label(self._root, borderwidth=0)
        self._status = tkinter.Label(self._root, text="waiting for pings", anchor="w", width=50)
        self._view.pack()
        self._status.pack(fill="x")

    def show(self, frame: Frame, dropped: int) -> None:
        """Put up a frame at the next `refresh`."""
        picture = Image.fromarray(
            side_by_side({"ultrasound": frame.image * frame.present, "mask": frame.mask})
        )
        zoom = max(_WIDTH // picture.width, 1)
        picture = picture.resize((zoom * picture.width, zoom * picture.height), Image.Resampling.NEAREST)
        if self._picture is None:
            self._picture = ImageTk.PhotoImage("RGB", picture.size)
            self._view.configure(image=self._picture)
        self._picture.paste(picture)
        presence = "someone is there" if frame.present else "nobody is there"
        self._status.configure(text=f" {frame.time:.1f} s    {presence}    {dropped} pings dropped")

    def refresh(self) -> None:
        """Draw, and answer the user."""
        self._root.update()

    def _close(self, *_: object) -> None:
        self.closed = True
