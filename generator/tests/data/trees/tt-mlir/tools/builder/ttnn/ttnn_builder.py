class TTNNBuilder:
    def sample(self):
        pass

    # ----- Parse ttnn module ----
