from textual.app import App
from textual.containers import VerticalScroll
from textual.widgets import Button, Label


class Counter(App):
    clicks = reach = 0

    def compose(self):
        button = Button("Add")
        button.active_effect_duration = 0  # a button ignores clicks while it shows the last one
        yield button
        yield Label("Clicks: 0, and room to drag", id="status")
        yield VerticalScroll(*(Label(f"item {number:02}") for number in range(60)))

    def on_button_pressed(self):
        self.clicks += 1
        self.query_one("#status").update(f"Clicks: {self.clicks}")

    def on_mouse_move(self, event):
        if event.button:
            self.reach = max(
                self.reach, int(event.screen_x)
            )  # events from different widgets overtake each other
            self.query_one("#status").update(f"Dragged to {self.reach}")


Counter().run()
