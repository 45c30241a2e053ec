class TTNNOperandsWorkaroundsFactory {
public:
  static TTNNOperandsWorkarounds createSampleOpOperandsWorkarounds();
};
