"""What every stage uses: source text, types, diagnostics and a run's options."""
